resources: [../shard]
nameSuffix: "-0"
labels:
  - pairs: {shard: "0"}
    includeSelectors: true
