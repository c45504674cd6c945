"""The gateway to language models. No other package sends anything to one."""
