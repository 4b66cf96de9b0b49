name: shopkeeper
description: Looks up and cancels a customer's orders, through the shop's REST API.
signature: "customer:string, request:string -> reply:string"
functions:
  # `cancelOrder` is a POST, so a person approves each call.
  - api: shop
    only: [listOrders, cancelOrder]
    inputs: { customer: customer }
