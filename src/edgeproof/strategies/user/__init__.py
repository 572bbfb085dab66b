"""Users' own strategies: functions and estimators, and what their code reads."""
