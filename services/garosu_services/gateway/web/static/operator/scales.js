// How buildings are coloured. Each scale runs from light to dark, so it needs no sense of hue.

const DAYS_PER_YEAR = 365.25;

const REMOVED = { label: "Removed", colour: "#d9776f", holds: ({ status }) => status === "removed" };
const UNSEEN = { label: "No views", colour: "#c4c6c0", holds: ({ views }) => views === 0 };
const withViews = (label, colour, most) => ({ label, colour, holds: ({ views }) => views <= most });
const aged = (label, colour, years) => ({ label, colour, holds: (b) => b.age_days < years * DAYS_PER_YEAR });

/** A building takes the first band that holds it. */
export const SCALES = {
  views: [
    REMOVED,
    UNSEEN,
    withViews("1–4", "#f4d35e", 4),
    withViews("5–14", "#6fbf8f", 14),
    withViews("15 or more", "#1c7a58", Infinity),
  ],
  age: [
    REMOVED,
    UNSEEN,
    { label: "Undated", colour: "#a9c4e0", holds: (building) => building.age_days === null },
    aged("Under a year", "#1c7a58", 1),
    aged("1–3 years", "#6fbf8f", 3),
    aged("Older", "#f4d35e", Infinity),
  ],
};
