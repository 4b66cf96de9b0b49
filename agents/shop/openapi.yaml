openapi: 3.1.0
info: { title: Tea shop, version: 1.0.0 }
paths:
  /orders:
    get:
      operationId: listOrders
      summary: Lists a customer's orders.
      parameters:
        - { name: customer, in: query, required: true, schema: { type: string } }
        - name: status
          in: query
          schema: { type: array, items: { $ref: "#/components/schemas/Status" } }
      responses:
        "200":
          description: The orders.
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/Order" } }
  /orders/{id}/cancellation:
    parameters:
      - { name: id, in: path, required: true, schema: { type: integer } }
    post:
      operationId: cancelOrder
      summary: Cancels an order that has not been shipped.
      requestBody:
        required: true
        content:
          application/json:
            schema: { type: object, required: [reason], properties: { reason: { type: string } } }
      responses:
        "200":
          description: The cancelled order.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Order" }
        "409": { description: It is not open. }
components:
  schemas:
    Status: { type: string, enum: [open, shipped, cancelled] }
    Order:
      type: object
      required: [id, customer, item, status]
      properties:
        id: { type: integer }
        customer: { type: string }
        item: { type: string }
        status: { $ref: "#/components/schemas/Status" }
