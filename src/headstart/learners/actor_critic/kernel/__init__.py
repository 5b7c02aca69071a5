"""The actor-critic's compiled half. An array of activations has a row for each feature and a lane for each sample."""
