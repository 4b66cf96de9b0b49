# `npm run agentc -- eval weather` runs these trips on the preset `main`, which needs its key.
cases: ./trips.csv
assert:
  - expected.outfit.every(item => output.outfit.includes(item))
  - calls[0].name == "getForecast"
  - usage.modelCalls <= 4
  - judge: The summary agrees with the forecast that getForecast returned.
trials: 3
threshold: 0.9
