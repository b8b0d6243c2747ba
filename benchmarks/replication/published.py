"""The paper's own tables, row by row. Its figures give no values, so none are here."""

# Images compared; seconds with the shortlist; seconds with the linear search.
TABLE_1 = [
    (2248.3, 1.152, 2.041),
    (5769.2, 1.168, 5.116),
    (10719.6, 1.173, 9.675),
    (15983.4, 1.185, 14.31),
    (38700.0, 1.233, 34.081),
]
# Descriptors; percent of images removed; seconds to retrieve.
TABLE_2 = [(34713, 10.3, 1.148), (31968, 17.4, 1.139), (28841, 25.5, 1.124), (31880, 25.5, 1.137)]
# Keypoints of a reference; seconds to describe a query; seconds to retrieve.
TABLE_3 = [
    (985.3, 0.169, 19.940),
    (300, 0.106, 1.124),
    (299.81, 0.106, 1.124),
    (299.98, 0.106, 1.125),
    (298, 0.106, 1.137),
    (298, 0.138, 7.050),
    (378238, 2.553, 2.920),
    (378238, 2.561, 2.003),
]
RECALL_AT_5, SECONDS = 0.856, 1.25
