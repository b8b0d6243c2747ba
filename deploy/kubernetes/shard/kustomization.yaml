resources: [retriever.yaml, verifier.yaml]
