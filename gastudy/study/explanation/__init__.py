"""A fitted model in readable form: its sensitivities, and its card, equation or rules, as rows of result tables."""
