"""The slash commands: functions from the session and the argument text to an `Outcome`, run on the job thread.

They import the core lazily, so that it loads after the first paint.
"""
