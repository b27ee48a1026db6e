/* The logarithm of the integral of a one-peaked function that is given by its logarithm.
 *
 * x = centre + scale * sinh(u) grades the panels towards the peak and shortens power-law tails.
 * The panel with the largest error is halved until the errors are small. Lobatto's rule includes
 * both ends of a panel, so a peak or a cliff between two nodes cannot go unseen. */
#pragma once
#include "../vecmath.h"

enum { PANEL_NODES = LENGTH(LOBATTO_NODE), MAX_PANELS = 160 };

typedef struct {
    vec (*log_value)(const void *context, vec x);
    const void *context;
    double centre, scale;
    double tolerance; /* relative */
    double log_noise; /* errors below exp(log_noise) are the integrand's own rounding */
} integrand;

typedef struct {
    double from, to;
    double log_unit, value, error; /* the last two in units of exp(log_unit) */
} panel;

static panel integrate_panel(const integrand *f, double from, double to) {
    vec logs[PANEL_NODES / LANES], stretch[PANEL_NODES / LANES], highest = splat(-DBL_MAX);
    double half = (to - from) / 2;
    for (int k = 0; k < PANEL_NODES / LANES; k++) {
        vec u = from + half * (1 + load(LOBATTO_NODE + k * LANES));
        vec grown = vexp(u), shrunk = 1 / grown;
        vec sinh_u = 0.5 * u * vexprel(u, grown) * (1 + shrunk);
        logs[k] = f->log_value(f->context, f->centre + f->scale * sinh_u);
        stretch[k] = 0.5 * f->scale * half * (grown + shrunk);
        highest = vmax(logs[k], highest);
    }
    panel p = {from, to, highest[0], 0, 0};
    for (int i = 1; i < LANES; i++) p.log_unit = fmax(p.log_unit, highest[i]);

    vec value = splat(0), null_14 = splat(0), null_15 = splat(0);
    for (int k = 0; k < PANEL_NODES / LANES; k++) {
        vec height = vexp(logs[k] - p.log_unit) * stretch[k];
        value += height * load(LOBATTO_WEIGHT + k * LANES);
        null_14 += height * load(LOBATTO_NULL_14 + k * LANES);
        null_15 += height * load(LOBATTO_NULL_15 + k * LANES);
    }
    p.value = total(value);
    /* The rule is exact to degree 29, so its error is about the square of terms 14 and 15. */
    double rough = fabs(total(null_14)) + fabs(total(null_15));
    p.error = rough > 0 ? rough * fmin(1, 1e3 * rough / p.value) : 0;
    return p;
}

/* `lower` and `upper` are finite, and on either side of the centre. */
static double log_integral(const integrand *f, double lower, double upper) {
    double from = asinh((lower - f->centre) / f->scale), to = asinh((upper - f->centre) / f->scale);
    panel panels[MAX_PANELS];
    int count = 0;
    static const double cuts[] = {-3, -1.2, 0, 1.2, 3};
    double start = from;
    for (int k = 0; k < LENGTH(cuts) && to - from > 1.2; k++)
        if (cuts[k] > start && cuts[k] < to) {
            panels[count++] = integrate_panel(f, start, cuts[k]);
            start = cuts[k];
        }
    panels[count++] = integrate_panel(f, start, to);

    for (;;) {
        double log_unit = -DBL_MAX, value = 0, error = 0, largest = 0;
        int worst = 0;
        for (int k = 0; k < count; k++) log_unit = fmax(log_unit, panels[k].log_unit);
        for (int k = 0; k < count; k++) {
            panel *p = &panels[k];
            if (p->log_unit < log_unit) {
                double ratio = exp(p->log_unit - log_unit);
                *p = (panel){p->from, p->to, log_unit, p->value * ratio, p->error * ratio};
            }
            value += p->value;
            error += p->error;
            if (p->error > largest) {
                largest = p->error;
                worst = k;
            }
        }
        double allowed =
            value * f->tolerance * fmax(1, -log_unit / 16) + exp(f->log_noise - log_unit);
        if (!(error > allowed) || count == MAX_PANELS) return log_unit + log(value);
        panel whole = panels[worst];
        double middle = (whole.from + whole.to) / 2;
        panels[worst] = integrate_panel(f, whole.from, middle);
        panels[count++] = integrate_panel(f, middle, whole.to);
    }
}
