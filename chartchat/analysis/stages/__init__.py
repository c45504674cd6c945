"""The model stages of explore and decide: one schema-bound call each, with the template of its name in prompts/."""
