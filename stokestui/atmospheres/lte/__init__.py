"""A stratified atmosphere in local thermodynamic equilibrium (LTE)."""
