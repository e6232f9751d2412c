operators:
  - {name: aten::mm, is: unknown}
