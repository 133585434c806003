{"version": 1, # one
 "nodes": {"a": "fp16", "b": {"method": "mse"}},
 "rules": [{"op": "Add", "precision": "fp32"}], "repairs": {"uint8": ["a", "b"]}}