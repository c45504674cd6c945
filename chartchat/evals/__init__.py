"""The eval runner, which measures a model on cases."""
