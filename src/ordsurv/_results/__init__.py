"""What every fit returns: estimates, tables and their printing."""
