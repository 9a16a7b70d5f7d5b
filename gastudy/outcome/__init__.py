"""What is predicted: targets, their yes/no events, each row's labels, and follow-up."""
