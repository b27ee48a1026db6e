site_name: ordsurv
site_description: Fast survival and ordinal models for credit risk
site_dir: build/site
strict: true
theme: {name: readthedocs, highlightjs: false, navigation_depth: 2}
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            filters: ["!^_", "!^check_saved$"]
            inherited_members: true
            separate_signature: false
            show_bases: false
            show_if_no_docstring: true
            show_source: false
nav:
  - index.md
  - conventions.md
  - coming_from.md
  - When will a loan default?:
      - reshaping.md
      - curves.md
      - cox.md
      - parametric.md
      - examples/compare_survival.md
      - lifetime_pd.md
  - Which rating does a firm get?:
      - credit.md
      - ordinal.md
      - which_ordinal_model.md
      - slopes.md
      - repeated_ratings.md
      - quantiles.md
      - clusters.md
      - shadow_ratings.md
      - estimators.md
  - How do agencies differ?:
      - joint.md
      - examples/case_study.md
      - examples/simulation_study.md
  - How does credit quality move?:
      - migration.md
      - merton.md
      - special.md
  - Is the model fit for use?:
      - validation.md
      - plots.md
      - saving.md
      - dask.md
  - Reference:
      - reference/models.md
      - reference/credit.md
      - reference/sklearn.md
      - reference/tools.md
      - methods.md
      - checks.md
      - performance.md
      - architecture.md
