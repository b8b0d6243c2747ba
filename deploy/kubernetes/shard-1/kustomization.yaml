resources: [../shard]
nameSuffix: "-1"
labels:
  - pairs: {shard: "1"}
    includeSelectors: true
