redoubt_part(sentinel PROGRAM redoubt-sentinel LIBRARIES redoubt_common)
