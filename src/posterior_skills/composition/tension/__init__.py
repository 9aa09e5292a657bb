"""The parameter-difference test of Raveri and Doux (2021): how far apart two independent posteriors are."""
