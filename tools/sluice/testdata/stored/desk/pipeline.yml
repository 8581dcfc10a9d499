name: desk
catalog: desk
# A stream that is killed then leaves its rows inline.
publish_interval: 100h
