"""The swaption recommender's study."""
