"""The rule model that every learner returns: evaluate, print, parse, explain, store."""
