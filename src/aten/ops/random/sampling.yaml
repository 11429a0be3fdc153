# Random orders and choices, composed from random fills, sorting and scanning.
own:
  - randperm.generator_out
  - multinomial
  - multinomial.out
