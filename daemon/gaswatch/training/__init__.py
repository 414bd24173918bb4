"""Fitting and scoring models. The only user of scikit-learn and joblib."""
