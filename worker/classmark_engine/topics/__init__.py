"""Topic modelling: finding, measuring, importing and exporting the topics of a collection."""
