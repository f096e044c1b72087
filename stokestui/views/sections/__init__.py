"""One view for each section, with the tables and charts that one-shot commands also print."""
