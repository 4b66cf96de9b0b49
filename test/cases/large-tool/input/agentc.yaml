apis:
  shop: { spec: ./shop.yaml, baseURL: "http://127.0.0.1:9/v1" }
