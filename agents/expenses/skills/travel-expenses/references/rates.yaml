# In euros.
Lisbon: { meals: 32, hotel: 140 }
Oslo: { meals: 75, hotel: 210 }
elsewhere: { meals: 40, hotel: 150 }
