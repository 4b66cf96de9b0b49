apis:
  shop: { spec: ./shop.yaml, baseURL: "${SHOP_URL}" }
