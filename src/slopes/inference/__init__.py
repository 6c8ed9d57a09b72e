"""How sure a fit is: standard errors, prediction intervals and signs of trouble."""
