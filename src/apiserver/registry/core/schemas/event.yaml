type: object
description: A report of something that happened to an object. It expires an hour after its last change.
properties:
  involvedObject:
    <<: &reference
      type: object
      properties:
        apiVersion: {type: string}
        kind: {type: string}
        namespace: {type: string}
        name: {type: string}
        uid: {type: string}
        resourceVersion: {type: string}
        fieldPath: {type: string}
    default: {}
    description: The object that it happened to.
  related: {<<: *reference, description: A second object that took part.}
  type: {type: string, description: Normal or Warning.}
  reason: {type: string, description: The cause in one word.}
  message: {type: string, description: The cause in full.}
  action: {type: string, description: What was done or tried.}
  count: {type: integer, format: int32, description: How often it has happened.}
  firstTimestamp: {type: string, format: date-time, description: When it first happened.}
  lastTimestamp: {type: string, format: date-time, description: When it last happened.}
  eventTime: {type: string, format: date-time, description: The microsecond when it first happened.}
  series:
    type: object
    description: Set if it keeps happening.
    properties:
      count: {type: integer, format: int32}
      lastObservedTime: {type: string, format: date-time}
  source:
    type: object
    default: {}
    description: Who reported it.
    properties:
      component: {type: string}
      host: {type: string}
  reportingComponent: {type: string, default: "", description: The controller that reported it.}
  reportingInstance: {type: string, default: "", description: Which copy of that controller.}
