-- Will this flight leave late? A plane that has been running late probably will again.
SELECT
    f.flight_id, f.predicted_at, f.late, f.carrier, f.hour, f.distance,
    COUNT(d.departed_at) AS plane_departures_4w,
    AVG(d.delay_minutes) AS plane_avg_delay_4w,
    MAX(d.delay_minutes) AS plane_max_delay_4w
FROM flights f
LEFT JOIN departures d
    ON d.tailnum = f.tailnum
    AND d.departed_at BETWEEN '2013-02-01' AND '2013-03-01'  -- four weeks
GROUP BY f.flight_id, f.predicted_at, f.late, f.carrier, f.hour, f.distance
