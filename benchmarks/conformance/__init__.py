"""scikit-learn's own tests of its linear models, with ours swapped in."""
