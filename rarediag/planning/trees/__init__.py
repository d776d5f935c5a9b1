"""The best policy that also heeds findings, costs and straying: a decision tree."""
