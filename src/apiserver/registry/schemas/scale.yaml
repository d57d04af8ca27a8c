description: How many copies of something are wanted, and how many there are.
properties:
  spec:
    is: 2 object
    default: {}
    properties:
      replicas: {is: 1 int32 How many are wanted., minimum: 0}
  status:
    is: 3 object
    default: {}
    properties:
      replicas: {is: 1 opt<int32> How many there are., default: 0}
      selector: 2 string Selects the copies by their labels.
