"""Scenarios whose patients have signs of the Human Phenotype Ontology, and real diseases."""
