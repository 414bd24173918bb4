"""Fitting and scoring models. scikit-learn and joblib stay in here."""
