"""The default learner: fully corrective boosting of rules, with distillation."""
