"""Runs any pure tasks, here, in worker processes or on a cluster, and tells of their progress."""
