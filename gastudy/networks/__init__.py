"""The classifiers: the hyperplane network, the backprop network and their committee."""
