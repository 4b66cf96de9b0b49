name: weather-planner
description: Says what to wear in a city in a given month.
signature: "city:string, month:integer(min 1, max 12) -> summary:string, outfit:string[]"
systemPrompt: Get the forecast first, then pass its figures on to pick an outfit.
functions:
  - name: getForecast
    description: Gives a city's usual weather in a month.
    signature: "city:string, month:integer(min 1, max 12) -> celsius:number, rainChance:number(min 0, max 1)"
    handler: ./handlers.ts#getForecast
    idempotent: true
  - name: pickOutfit
    description: Picks clothes for some weather.
    signature: "celsius:number, rainChance:number(min 0, max 1) -> outfit:string[]"
    handler: ./handlers.ts#pickOutfit
    idempotent: true
