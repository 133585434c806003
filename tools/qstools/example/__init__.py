"""The example that comes with the app: a small Fashion-MNIST classifier."""
