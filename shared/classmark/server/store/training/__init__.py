"""The trainer's records: trainings, model versions, review queues and analyses."""
