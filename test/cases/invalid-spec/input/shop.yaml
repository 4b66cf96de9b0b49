openapi: 3.1.0
paths:
  /orders:
    post:
      operationId: placeOrder
      requestBody:
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Order" }
