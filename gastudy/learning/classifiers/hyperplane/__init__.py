"""The genetic hyperplane network, as published and as tuned."""
