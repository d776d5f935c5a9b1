"""Results as tables, sentences, figures and pages. Nothing here computes a result.

Each subpackage shows one subject. The modules beside this one hold what they share, and the tables of `tune`.
"""
