"""What is shown: scenes, worlds, schedules, their wording and their images."""
