name: street
extends: prices
vars: { sorce: market }
