"""The trainer role: runs trainings and analyses, and builds review queues."""
