"""The API, by subject. Ids are query parameters, since they may hold slashes or be dots."""
